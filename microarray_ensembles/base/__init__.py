"""What every layer needs: errors, phrases and the writing of files."""
