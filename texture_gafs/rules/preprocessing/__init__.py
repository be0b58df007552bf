"""From a user's table to what a learner sees: numbers, without units, weighted, and in an order of their own."""
