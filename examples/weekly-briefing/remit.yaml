version: 1
servers:
  web:
    url: http://127.0.0.1:8000/web
    tools:
      fetch: {effect: read, args: {url: url}, returns: {class: public}}
  mail:
    url: http://127.0.0.1:8000/mail
    tools:
      save_draft: {effect: write, args: {text: text}}
      send: {effect: send, args: {to: recipient, text: text}}
