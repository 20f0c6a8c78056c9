"""The page on which a person looks at an audit's faults and decides. Start at `page`.

Python chooses and packs what the page shows. The scripts in assets/ draw it with BokehJS.
"""
