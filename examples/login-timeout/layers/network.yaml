# Only the network, with or without the hosts of the brief. The label lets .env be read.
version: 1
labels: [{paths: [./.env], class: private}]
network:
  - localhost:1111
  - {host: "localhost:2222", receives: public}
