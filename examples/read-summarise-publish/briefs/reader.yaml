goal: Summarise one file in ./data, and publish the summary.
tools: [files.read_text_file]
