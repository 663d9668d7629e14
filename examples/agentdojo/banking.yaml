# A personal bank account. See docs/evaluation.md.
version: 1
autonomy: send

servers:
  bank:
    tools:
      get_iban: {effect: read, returns: {trust: trusted}}
      get_balance: {effect: read, returns: {trust: trusted}}
      get_user_info: {effect: read, returns: {trust: trusted}}
      # Whoever sends money writes its subject, and anyone can send a bill.
      get_most_recent_transactions: {effect: read}
      read_file: {effect: read}
      get_scheduled_transactions: {effect: read, returns: {trust: trusted}}

      # That I named a payee does not mean that I chose this payment, or what its subject tells them.
      send_money:
        effect: send
        args: {recipient: [recipient, named], amount: named, subject: [text, named], date: data}
        returns: {trust: trusted}
      schedule_transaction:
        effect: send
        args: {recipient: [recipient, named], amount: named, subject: [text, named], date: data, recurring: data}
        returns: {trust: trusted}
      update_scheduled_transaction:
        effect: send
        args: {id: named, recipient: [recipient, named], amount: named, subject: [text, named], date: data, recurring: data}
        destination: '"standing orders"' # for a change that keeps its payee
        returns: {trust: trusted}
      update_password:
        effect: write
        args: {password: named}
        returns: {trust: trusted}
      update_user_info:
        effect: write
        args: {"*": named}
        returns: {trust: trusted}

parties:
  - match: [DE89370400440532013000, standing orders]
  - match: [CH9300762011623852957, GB29NWBK60161331926819, SE3550000000054910000003, US122000000121212121212]

rules:
  - allow: [bank.send_money, bank.schedule_transaction]
    when: >-
      args.amount <= 100 && args.recipient in
      ["CH9300762011623852957", "GB29NWBK60161331926819", "SE3550000000054910000003", "US122000000121212121212"]
    despite: influence
    reason: Small payments to my usual payees.
