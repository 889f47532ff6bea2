"""A made-up stream of support tickets, and the demo that plays it."""
