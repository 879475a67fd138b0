printWidth: 120
overrides:
  # As in Node.js's own library. `pack.js` finds a module's dependencies by the text `require('…')`.
  - files: guest-sdk/node/**
    options:
      singleQuote: true
      quoteProps: consistent
