"""Results in words: the task, the finding, the definitions, the notes and the one screen."""
