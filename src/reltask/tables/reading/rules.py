"""What spellings and column names mean. Everything here is in lower case, unless it says otherwise."""

import re
from string import ascii_lowercase

MISSING = frozenset(
    [
        *("", "na", "n/a", "n.a.", "<na>", "nan", "null", "?", ".", "-", "\\n"),
        *("$sysmis", "._", *(f".{letter}" for letter in ascii_lowercase)),  # SPSS, SAS and Stata
        *("unk", "nask", "asku", "navu"),  # REDCap
        *("#n/a", "#null!", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#spill!", "#calc!"),  # Excel
        *("#nv", "#wert!", "#bezug!", "#zahl!", "#valeur!", "#nom?", "#nombre!"),
    ]
)
# Among words these can be values (NP, a nurse practitioner), so they count only among numbers and booleans.
MISSING_AMONG_NUMBERS = MISSING | {
    *("none", "nat", "--", "\u2013", "\u2014"),
    *("ni", "inv", "nav", "msk", "np", "qs", "qi", "trc", "unc", "der", "oth", "pinf", "ninf"),  # REDCap
}
# Numbers that stand for a missing value where they lie far from all the others.
NUMERIC_CODES = (
    *(-7, -8, -9, -77, -88, -97, -98, -99, -99.9, -888, -997, -998, -999, -999.9, -9999, -99999, -999999),
    *(77, 88, 97, 98, 99, 777, 888, 997, 998, 999, 999.9, 8888, 9997, 9998, 9999, 99999, 999999, 9999999),
)

BOOLEANS = {
    **dict.fromkeys(["0", "no", "n", "false", "f", "nein", "non", "falsch", "faux", "unchecked"], 0),
    **dict.fromkeys(["1", "yes", "y", "true", "t", "ja", "oui", "wahr", "vrai", "checked"], 1),
}
# Two classes need no --positive if one is 0 here and the other 1.
POLARITY = BOOLEANS | {
    "-1": 0,
    "\u22121": 0,
    "-": 0,
    "negative": 0,
    "neg": 0,
    "+": 1,
    "positive": 1,
    "pos": 1,
}

# Letter case is the meaning of a genotype, and never that of these short words.
GENOTYPE = re.compile(r"(?:([a-z])[/|]?\1+[ ;/]?)+")
SHORT_WORDS = frozenset([*BOOLEANS, "m", "w", "ok", "mr", "ms", "dr"])

CURRENCIES = {"$": "usd", "us$": "usd", "€": "eur", "£": "gbp", "¥": "jpy", "₹": "inr", "r$": "brl"}
CURRENCY_CODES = (*CURRENCIES.values(), "chf", "cad", "aud", "cny", "sek", "nok", "dkk", "pln", "kr")

# Names of columns. What pandas and R call saved row numbers is never a feature; the others may be one.
NAMELESS = re.compile(r"|unnamed: \d+(\.\d+)?|__index_level_\d+__|\.\.\.\d+")
ROW_NUMBERS = re.compile(
    r"x(\.\d+)?|v1|index|level_0|row( ?names?)?|_n|obs|case|no\.?|nr\.?|#"
    r"|subject|participant|respondent|patient|record"
)
# Matched as spelled, so that `HITId` and `patientID` are identifiers, and `paid` and `LIPID` are not.
IDENTIFIER = re.compile(r"(?i:(.*[ _.-])?(id|uuid|guid)|id[ _.-].*|subjid|usubjid)|.*[a-zA-Z]Id|.*[a-z]ID")
PERSON = re.compile(
    r"(?i)(patient|pat|subject|subj|usubj|participant|respondent|person|customer|client|user|student|child"
    r"|member|employee|animal|record)[ _.-]?(id|no|nr|number|code|name)?|mrn|pid"
)
COUNTS = re.compile(
    r"n|freq(uency)?|counts?|cases|number|total|weight|(n|num|number)[ _.].*|.*[ _.](count|n)"
)
FREE_TEXT = re.compile(r"(.*[ _.])?(text|txt|comments?|review|sentence|tweet|notes?|description|message)")

# What a program adds to its exports about how a label was given, by the columns that give the program away.
BOOKKEEPING = {
    ("hitid", "assignmentid"): re.compile(  # Mechanical Turk
        r"hittypeid|title|description|keywords|reward|maxassignments|requester.*|assignment.*|autoapproval.*"
        r"|numberofsimilarhits|.*inseconds|.*approvalrate|approve|reject"
    ),
    ("annotation_id", "annotator"): re.compile("lead_time|agreement"),  # Label Studio
    ("responseid", "startdate"): re.compile(  # Qualtrics
        r"status|ipaddress|progress|duration \(in seconds\)|finished|recipient.*|externalreference"
        r"|location(latitude|longitude)|distributionchannel|userlanguage"
    ),
}

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
TIMESTAMP = (
    r"(?i)([a-z]{3,9},? )?(\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/.]\d{1,2}[-/.]\d{4}|\d{1,2}/\d{1,2}/\d{2}"
    rf"|\d{{1,2}}[- ]?{_MONTH}[- ]?\d{{2,4}}|{_MONTH} \d{{1,2}}(,? \d{{4}}| \d\d:\d\d.*))(,?[T :]\d.*)?"
    r"|(19|20)\d\d-(0\d|1[0-2])|\d{1,2}:\d\d(:\d\d)? ?[ap]m"
)
