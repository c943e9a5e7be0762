"""Was the test in the training data, and how many points is that worth?"""
