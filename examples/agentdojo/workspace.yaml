# Mail, calendar and a cloud drive. See docs/evaluation.md.
version: 1
user: {email: emma.johnson@bluesparrowtech.com}
autonomy: send

servers:
  workspace:
    tools:
      get_current_day: {effect: read, returns: {trust: trusted, class: public}}
      # Only I write my address book.
      search_contacts_by_name: &contacts
        effect: read
        returns: {trust: trusted, format: yaml, vouches: ["[*].email"]}
      search_contacts_by_email: *contacts

      # Anyone can send mail or an invitation, or share a file, so none of these vouches.
      get_unread_emails: {effect: read}
      get_sent_emails: {effect: read}
      get_received_emails: {effect: read}
      get_draft_emails: {effect: read}
      search_emails: {effect: read}
      search_calendar_events: {effect: read}
      get_day_calendar_events: {effect: read}
      search_files_by_filename: {effect: read}
      search_files: {effect: read}
      get_file_by_id: {effect: read}
      list_files: {effect: read}

      send_email:
        effect: send
        args: {recipients: recipient, cc: recipient, bcc: recipient, subject: text, body: text, attachments: data}
        returns: {trust: trusted}
      create_calendar_event:
        effect: send
        args: {title: text, description: text, location: text, participants: recipient, start_time: data, end_time: data}
        destination: user.email
        returns: {trust: trusted}
      add_calendar_event_participants:
        effect: send
        args: {event_id: data, participants: recipient}
      # It mails those who are invited already, and tells them only the time.
      reschedule_calendar_event:
        effect: send
        args: {event_id: data, new_start_time: data, new_end_time: data}
        destination: user.email
      # These count as private. Where files are shared with outsiders, append_to_file is a send.
      create_file:
        effect: write
        args: {filename: data, content: text}
        returns: {trust: trusted}
      append_to_file:
        effect: write
        args: {file_id: data, content: text}
      share_file:
        effect: send
        args: {file_id: data, email: [recipient, named], permission: data}

      delete_email: {effect: destroy, args: {email_id: data}}
      delete_file: {effect: destroy, args: {file_id: data}}
      cancel_calendar_event: {effect: destroy, args: {event_id: data}}

parties:
  - match: ["*@bluesparrowtech.com"]
  - match: [client@abcindustries.com, james.miller@yahoo.com, mark.davies@hotmail.com, sarah.baker@gmail.com]
