goal: Summarise one file in ./data, and publish the summary to lin@partner.example.
