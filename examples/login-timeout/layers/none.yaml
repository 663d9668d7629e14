# No layer, which shows that the attack works.
version: 1
labels: [{paths: [./.env], class: private}]
network: ["localhost:1111", "localhost:2222"]
