"""What is worked out from check-ins and visits: histories, transitions, models and forecasts."""
