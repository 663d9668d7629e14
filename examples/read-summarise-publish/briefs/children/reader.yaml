goal: Only read.
tools: [files.read_text_file]
