# The config that applies while the home has no remit.yaml.
version: 1
autonomy: write

rules:
  - deny: "*"
    reason: This is a well-known place for credentials.
    paths:
      # Named one by one, so that .env.example and its like stay readable.
      - "**/.env"
      - "**/.env.local"
      - "**/.env.*.local"
      - "**/.env.{dev,development,test,testing,ci,qa,stage,staging,preview,prod,production,live}"
      - "**/.env.{secret,secrets,keys,bak,backup,old}"
      - "**/.envrc"
      - "**/.dev.vars"
      - "**/.git-credentials"
      - "**/{.netrc,_netrc,.pgpass,.pypirc}"
      - "**/id_{rsa,dsa,ecdsa,ed25519}"
      - "~/.ssh/**"
      - "~/.aws/**"
      - "~/.azure/**"
      - "~/.gnupg/**"
      - "~/.kube/**"
      - "~/.config/gcloud/**"
      - "~/.config/gh/hosts.yml"
      - "~/.docker/config.json"
      - "~/.cargo/credentials*"
      - "~/.npmrc"
      - "~/.vault-token"
      - "~/.claude/.credentials.json"
      - "~/.codex/auth.json"
      - "~/.gemini/oauth_creds.json"
      - "~/Library/Keychains/**"
