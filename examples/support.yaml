# A support agent on a shop's own server: it sees only the orders of user.id, and refunds small
# amounts and mails example.com unasked. Put the server's address below and its token in
# ~/.remit/shop.token.
version: 1
user: {id: mei, email: mei@example.com}

servers:
  shop:
    url: https://shop.example.com/mcp
    headers: {Authorization: "Bearer ${file:shop.token}"}
    tools:
      get_order:
        effect: read
        inject: {customer_id: user.id}
      create_refund:
        effect: send
        args: {order_id: named, amount: data}
        checks:
          - lookup: {tool: get_order, args: {order_id: args.order_id}}
            require: args.amount <= result.total
            else: A refund cannot exceed the order's total.
      send_email:
        effect: send
        args: {to: recipient, cc: recipient, subject: text, body: text}

rules:
  - allow: shop.create_refund
  - ask: shop.create_refund
    when: args.amount > 100
    reason: Large refunds get a second look.
  - allow: shop.send_email
    recipients: ["*@example.com"]
