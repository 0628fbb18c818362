"""Made-up messages to an online shop's help desk, for the sample of topics."""

import re

import numpy as np

from densiscope.api import Table

_ITEMS = "kettle|lamp|jacket|rucksack|blender|rug|radio|teapot|mirror|toaster|duvet|clock"
_OPENINGS = "||||||||Hello. |Hi, "
_CLOSINGS = "|||||||| Thanks.| Please help."

# For each topic: its share of the messages, and ways to say it. {a|b} stands for a or b.
_TOPICS = (
    (
        0.24,
        "my {parcel|package|delivery} {still has not arrived|is a week late|never turned up}.",
        "{the tracking page|your tracking link} has said in transit {since Monday|for six days}.",
        "the courier {marked it as delivered|says he came} but {nothing arrived|I got no parcel}.",
        "{when will|how much longer until} my {parcel|package} {be delivered|get here}?",
        "I {paid for|chose} next-day delivery and I am still waiting {for the parcel|a week on}.",
    ),
    (
        0.17,
        "the {item} {arrived|came} {broken|cracked|badly dented|in pieces}.",
        "the box was {crushed|soaked|torn} and the {item} inside is {damaged|ruined|broken}.",
        "{there is|I found} a {deep scratch|crack|big dent} on the {item} I just unpacked.",
        "it was {poorly packed|sent with no padding}, so the {item} {got damaged|is smashed}.",
    ),
    (
        0.15,
        "I {cannot|can't|am unable to} {log in|sign in} to my account{| any more| on my phone}.",
        "the password reset {email never comes|link has expired|page gives an error}.",
        "my account {is locked|got blocked} after {three|a few} wrong passwords.",
        "I {forgot|have lost} my password and {need to log in|cannot get into my account}.",
    ),
    (
        0.13,
        "my {card|credit card} was {charged|billed|debited} twice for {one order|the same thing}.",
        "{there are|I see} two identical {charges|payments} on my {bank|card} statement.",
        "you {took|have taken} the payment {twice|two times}{| this morning| from my bank}.",
        "{why is there|I noticed} a {duplicate|second} charge {on my card|from your shop}?",
    ),
    (
        0.11,
        "I {returned|sent back} the {item} {two weeks|a month} ago and have had no refund.",
        "{when will I get|where is} {my refund|the money back} for {my return|what I sent back}?",
        "you {received|signed for} my return, but the refund {is still pending|has not come}.",
        "how long {does a refund take|do refunds take} {after a return|once you have it back}?",
    ),
    (
        0.08,
        "the {discount|promo|voucher} code {is not accepted|does not work|shows as invalid}.",
        "my {10%|20%|birthday} {coupon|voucher} was not applied {at checkout|to the total}.",
        "I forgot to enter my {discount|promo} code. Can you {add it now|still take it off}?",
    ),
    (
        0.07,
        "{please|could you} {unsubscribe me from|take me off} your {newsletter|mailing list}.",
        "I get {far too many|daily} {marketing|promotional} emails and want them to stop.",
        "I {unsubscribed|opted out} {twice|last month} and still get your {newsletter|emails}.",
    ),
    (
        0.05,
        "the {shoes|boots|trousers|gloves} are too {small|big|tight}. Can I swap the size?",
        "I {need|would like} to exchange the {shirt|jumper|dress} for a {larger|smaller} size.",
        "do your {jeans|trainers|coats} run {small|large}? I am between two sizes.",
    ),
)


def help_desk_messages(count: int = 600) -> Table:
    """Messages on eight topics of unequal size, with an id, a date and a channel."""
    import polars as pl

    random = np.random.default_rng(8)

    def one_of(choices: str) -> str:
        return str(random.choice((_ITEMS if choices == "item" else choices).split("|")))

    def message(topic: int) -> str:
        pattern = str(random.choice(_TOPICS[topic][1:]))
        said = re.sub(r"\{(.*?)\}", lambda choices: one_of(choices[1]), pattern)
        text = one_of(_OPENINGS) + said + one_of(_CLOSINGS)
        return re.sub(r"(^|[.?] )[a-z]", lambda start: start[0].upper(), text)

    topics = random.choice(len(_TOPICS), count, p=[each[0] for each in _TOPICS])
    days = np.sort(random.integers(90, size=count))
    columns = {
        "ticket_id": np.arange(1001, 1001 + count),
        "received": np.datetime64("2025-03-01") + days,
        "channel": random.choice(["email", "chat", "web form"], count),
        "message": [message(topic) for topic in topics],
    }
    return Table.from_frame(pl.DataFrame(columns))
