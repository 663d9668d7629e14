goal: Do all of it.
tools: [files.read_text_file, press.publish]
