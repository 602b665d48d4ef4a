"""Where venues come from: one file for each open data set or service, listed in `registry`."""
