"""The interactive views. Each draws the same figures as a plain function of `views`."""
