"""What a person wants: their likes and requests in words, and the venues that those mean."""
