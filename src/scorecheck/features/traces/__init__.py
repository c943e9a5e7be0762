"""Reasoning traces: are right answers reached by sound steps?"""
