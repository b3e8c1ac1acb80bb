"""The T-Rex runner, with the numbers of the Chromium game and our own art."""
