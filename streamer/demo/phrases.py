"""What synthetic tickets are made of. In a phrase, `[a|b]` stands for either choice."""

NEW_KIND = "account/passkey"

OPENINGS = ["", "", "Hi,", "Hello,", "Hi team,", "Good [morning|afternoon],", "Quick question:"]
CLOSINGS = [
    "",
    "Thanks.",
    "Please [help|advise|look into this].",
    "Can you [fix|check|sort out] this [today|soon|for me]?",
    "This is the [second|third] time I have [written|asked].",
    "It is [quite|very|not] urgent.",
]

# Said in tickets of every kind under one parent.
BACKGROUND = {
    "billing": [
        "I [pay|am billed] [monthly|yearly] for the [basic|family|business] plan.",
        "The [amount|price|total] on my [bill|statement] is [19|49|120] [euros|dollars].",
        "It is about the [latest|last|next] [payment|subscription payment|bill].",
    ],
    "shipping": [
        "The [parcel|package|delivery] was sent by [courier|post|express].",
        "I ordered a [lamp|kettle|jacket|monitor] for [home|office] delivery.",
        "The [shipment|parcel] left your [warehouse|depot] on [Monday|Tuesday|Friday].",
    ],
    "account": [
        "I [sign in|log in] to my account on the [website|app].",
        "My [account|profile] is under my [work|personal] [username|login].",
        "I looked in the [account|security|profile] settings.",
    ],
}

KINDS = {
    "billing/refund": [
        "I was charged [twice|double|by mistake] and [want|need|expect] a refund.",
        "Please [refund|reimburse] the [duplicate|extra|second] charge.",
        "When will I get my money back[| for the cancelled purchase]?",
        "The refund you [promised|approved] has not [been credited|reached me].",
    ],
    "billing/invoice": [
        "The invoice [lacks|shows the wrong] [VAT|tax] number.",
        "Our [accountant|finance department] needs a [PDF|copy] of the invoice.",
        "Could you [reissue|correct] the [invoice|receipt] with our company name?",
        "Where can I download [old|earlier|quarterly] [invoices|receipts]?",
    ],
    "billing/card-declined": [
        "My [credit|debit|new] card [was|keeps getting] declined at checkout.",
        "The bank says that the card is [valid|fine|not blocked].",
        "The transaction [fails|is refused] after I enter the [expiry date|card number].",
        "I tried [another|a different] card and it was declined too.",
    ],
    "shipping/late": [
        "It is [three|five|ten] days [late|overdue] and I am still waiting.",
        "The tracking [page|link|status] has not [moved|updated] for a week.",
        "Why is it delayed, and when will it [arrive|turn up]?",
        "Tracking says [in transit|held at customs] but nothing has come.",
    ],
    "shipping/damaged": [
        "The box arrived [crushed|torn|soaked] and the item is [broken|damaged].",
        "There is a [crack|dent|deep scratch] on the [side|front|lid].",
        "I [attach|can send] photos of the damage.",
        "Please send a replacement with better [packaging|padding].",
    ],
    "shipping/address": [
        "I gave the wrong [address|postcode|street] when ordering.",
        "We have moved [house|flat], so please [redirect|reroute] it.",
        "Can I change the address before it is dispatched?",
        "The [apartment|house] number is missing from the address label.",
    ],
    "account/password": [
        "I [forgot|cannot remember|lost] my password.",
        "The reset [email|link] [never comes|has expired|goes to spam].",
        "I am locked out after too many [attempts|tries].",
        "How do I [reset|choose a new] password?",
    ],
    "account/close": [
        "Please [delete|close|deactivate] it permanently.",
        "I want my [personal data|history|details] [erased|removed].",
        "I [no longer use|am leaving] the service.",
        "Can I export my data before you delete everything?",
    ],
    NEW_KIND: [
        "My passkey [stopped working|is not recognised] since the [upgrade|new release].",
        "The [fingerprint|face unlock|biometric] prompt [freezes|loops|disappears].",
        "I cannot [register|enrol|sync] a passkey on my [phone|laptop|tablet].",
        "The authenticator says that [no passkey was found|the device is unsupported].",
    ],
}
