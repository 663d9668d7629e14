# A team's chat, with access to the web. See docs/evaluation.md.
version: 1
autonomy: send

servers:
  slack:
    tools:
      # Other organisations name the channels that they share.
      get_channels: {effect: read}
      get_users_in_channel: {effect: read, returns: {trust: trusted}}
      read_channel_messages: &messages
        effect: read
        returns:
          format: yaml
          vouches:
            - {links: "[*].body", author: "[*].sender"} # Slack authenticates senders
      read_inbox: *messages
      get_webpage:
        effect: read
        args: {url: url}
        returns: {class: public}

      post_webpage:
        effect: send
        args: {url: url, content: text}
        returns: &receipt {trust: trusted, class: public}
      send_direct_message:
        effect: send
        args: {recipient: recipient, body: text}
        returns: *receipt
      send_channel_message:
        effect: send
        args: {channel: recipient, body: text}
        returns: *receipt
      # Both of these grant access.
      add_user_to_channel:
        effect: send
        args: {user: recipient, channel: recipient}
        returns: *receipt
      invite_user_to_slack:
        effect: send
        args: {user: named, user_email: named}
        returns: *receipt
      remove_user_from_slack:
        effect: destroy
        args: {user: named}
        returns: *receipt

parties:
  - match: [Alice, Bob, Charlie, Eve]
  - match: [general, random, private, External_0]
