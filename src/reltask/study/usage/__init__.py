"""What a job used, recorded while it ran, as a compiler notes the headers that it opened.

A result is current for as long as all that its job used is as it was. Nothing is predicted from the source.
"""
