"""A made-up lane with drawn verges and known stands, for the demo and for tests."""
