checks = scores = None
