"""What a study leaves on disk: its files, their manifest, and a page that presents the results."""
