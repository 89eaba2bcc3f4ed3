"""Figures: what they show, how matplotlib draws them, and what the page needs to redraw them."""
