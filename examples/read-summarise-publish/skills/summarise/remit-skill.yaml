name: summarise
goal: Summarise one file in ./data, and publish the summary.
requests:
  tools: [files.read_text_file]
  paths: ["./data/**"]
effects:
  inputs: a file's name
  reads: that file
dependencies: [../publish]
