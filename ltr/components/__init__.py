"""The interface of generators and feature groups, what they see, and how users' own are run."""
