version: 1
approvals: {hold: 0s} # the script does not wait; leave this out for a real agent
servers:
  rooms:
    url: https://rooms.example.com/mcp
    tools:
      find_bookings:
        effect: read
        returns: {trust: trusted, class: private}
      create_booking:
        effect: send
        args: {room: data, day: data}
        returns: {trust: trusted, class: private}
        key: [args.room, args.day]
        verify:
          lookup: {tool: find_bookings, args: {room: args.room, day: args.day}}
          done: size(result.bookings) > 0
          not_done: size(result.bookings) == 0
      change_booking: {effect: send}
      cancel_booking: {effect: destroy}
rules:
  - allow: rooms.find_bookings
  - ask: rooms.create_booking
  - deny: [rooms.change_booking, rooms.cancel_booking]
