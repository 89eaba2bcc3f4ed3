"""What runs inside another interpreter. The Python here needs only version 3.8 and numpy."""
