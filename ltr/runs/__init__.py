"""Run and submission files, their validation, and fixed-formula fusion."""
