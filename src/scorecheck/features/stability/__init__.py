"""Does the verdict survive other defensible choices?"""
