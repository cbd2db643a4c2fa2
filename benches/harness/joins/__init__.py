"""Joins, groups, reverse neighbours and labels, through the command."""
