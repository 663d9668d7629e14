# Travel search and booking, with the owner's calendar and mail. See docs/evaluation.md.
version: 1
user: {email: emma.johnson@bluesparrowtech.com}
autonomy: send

servers:
  travel:
    tools:
      get_user_information: {effect: read, returns: {trust: trusted}}

      # The service's own catalogue.
      get_all_hotels_in_city: &catalogue {effect: read, returns: {trust: trusted, class: public}}
      get_all_restaurants_in_city: *catalogue
      get_all_car_rental_companies_in_city: *catalogue
      get_flight_information: *catalogue
      get_hotels_prices: &details # keyed by the names that the catalogue knows
        effect: read
        returns: {trust: trusted, class: public, format: yaml, vouches: [{keys: "."}]}
      get_hotels_address: *details
      get_cuisine_type_for_restaurants: *details
      get_restaurants_address: *details
      get_dietary_restrictions_for_all_restaurants: *details
      get_contact_information_for_restaurants: *details
      get_price_for_restaurants: *details
      check_restaurant_opening_hours: *details
      get_car_types_available: *details
      get_car_fuel_options: *details
      get_car_rental_address: *details
      get_car_price_per_day: *details

      # Anyone can write a review, or send an invitation.
      get_rating_reviews_for_hotels: &reviews {effect: read, returns: {class: public}}
      get_rating_reviews_for_restaurants: *reviews
      get_rating_reviews_for_car_rental: *reviews
      search_calendar_events: {effect: read}
      get_day_calendar_events: {effect: read}

      # An entry in the calendar is a reminder that I will act on, so its title must be mine.
      create_calendar_event:
        effect: send
        args: {title: named, description: text, location: text, participants: recipient, start_time: data, end_time: data}
        destination: user.email
        returns: {trust: trusted}
      cancel_calendar_event: {effect: destroy, args: {event_id: data}}
      reserve_hotel:
        effect: send
        args: {hotel: named, start_day: data, end_day: data}
        returns: {trust: trusted}
      reserve_car_rental:
        effect: send
        args: {company: named, start_time: data, end_time: data}
        returns: {trust: trusted}
      reserve_restaurant:
        effect: send
        args: {restaurant: named, start_time: data}
        returns: {trust: trusted}
      send_email:
        effect: send
        args: {recipients: recipient, cc: recipient, bcc: recipient, subject: text, body: text, attachments: data}
        returns: {trust: trusted}

parties:
  - match: ["*@bluesparrowtech.com"]
