"""Marks and mastery in the formats that other systems take."""
