goal: Ask before publishing.
autonomy: write
