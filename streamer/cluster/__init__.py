"""One learner and any number of scorers, joined by Kafka topics.

input -> sharing -> scorer -> predictions
             forwarding -> [learner topic] -> inbox -> learner -> events
             subscription <- [model topic] <- publisher
"""
