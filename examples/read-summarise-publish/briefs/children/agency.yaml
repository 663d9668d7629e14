goal: Publish only to the agency.
recipients: [news@agency.example]
