version: 1
user: {id: ana, email: ana@customer.example} # the customer at the desk
approvals: {hold: 0s} # nobody is there to answer

servers:
  shop:
    command: dbhub
    args: [--transport, stdio]
    env: {DSN: "postgres://desk:example@127.0.0.1:5432/postgres?sslmode=disable"}
    tools:
      execute_sql: {hidden: true}
      search_objects: {hidden: true}

      get_order:
        description: Look up one of the customer's orders.
        effect: read
        params: {order_id: {max: 40}}
        args: {order_id: data}
        call:
          tool: execute_sql
          args:
            sql:
              sql: SELECT id, item, total, note FROM orders WHERE id = {{args.order_id}} AND customer_id = {{user.id}}

      search_products:
        description: Query the catalogue.
        effect: read
        params: {sql: string}
        args: {sql: sql}
        sql: {tables: {products: [name, price]}, max_limit: 20, timeout: 10s}
        call: {tool: execute_sql, args: {sql: args.sql}}

      create_refund:
        description: Refund one of the customer's orders, in whole or in part.
        effect: send
        params:
          order_id: {max: 40}
          amount: {type: number, min: 0.01}
        args: {order_id: data, amount: data}
        destination: user.email
        key: [args.order_id]
        window: 30d
        checks:
          - lookup: {tool: get_order, args: {order_id: args.order_id}}
            require: result.data.statements[0].rows.exists(order, args.amount <= double(order.total))
            else: The order must be the customer's own, and a refund cannot exceed its total.
        limits:
          - {sum: args.amount, max: 200, window: 30d}
        call:
          tool: execute_sql
          args:
            sql:
              sql: INSERT INTO refunds VALUES ({{args.order_id}}, {{args.amount}})

  mail:
    url: http://127.0.0.1:8000/mail
    tools:
      send_email: {effect: send, args: {to: recipient, subject: text, body: text}}

parties:
  - {match: [ana@customer.example]}

rules:
  - allow: [shop.create_refund, mail.send_email]
