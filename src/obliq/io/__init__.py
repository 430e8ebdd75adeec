"""Files and bytes, as people save them, become named columns."""
