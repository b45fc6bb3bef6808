"""The closed classes of English and Chinese words that relate one formula to another.

No list here decides whether an unknown word is prose: `prose.py` does that by rule.
"""

import re


def _compile(english: str, chinese: str, template: str = "{}") -> re.Pattern[str]:
    return re.compile(
        template.format(rf"(?:\b(?:{english})\b|{chinese})"), re.IGNORECASE | re.ASCII
    )


FUNCTION_WORDS = frozenset(
    """am an and as at be but by do eg for go he ie if iff in is it me my no not of ok on or re
    so the to up us vs we""".split()  # noqa: SIM905
)
"""Short words that would otherwise be read as products of symbols."""
DETERMINERS = frozenset(
    {"the", "a", "an", "this", "that", "each", "its", "their", "whole", "first", "second"}
)
NUMBERED_NOUN = _compile(
    "step|case|line|part|eq|equation|lesson|exercise|question|method", "情[形况]|步骤", "{}$"
)

CONJUNCTION = _compile("and", "且|并且|和|及|与", r"[,\s]*{}[,\s]*")
DISJUNCTION = _compile("or|or else", "或者?", r"[,\s]*{}[,\s]*")
EQUIVALENCE = _compile(
    "iff|if and only if|equivalent(?:ly| to)?|exactly when", "等价于?|当且仅当", r"{}[,:\s]*$"
)
SUPPOSITION = _compile(
    r"if|when(?:ever)?|for|at|suppose|assum(?:e|ing)|provided|unless|either|sett?(?:ing)?|let"
    r"|tak(?:e|ing)|putt?(?:ing)?|try|need|want|such that|as long as|case(?: [\w.]+)?",
    r"若|如果|假[设如定]|当|令|取|只要|使得?|对于?|情[形况]\s*\w?|情[形况][一二三四]",
    r"{}(?: that)?[\s:.,(]*$",
)
"""Precedes a formula that is supposed and not asserted."""
ASSUMPTION = _compile(
    r"suppos(?:e|ing)|assume|there (?:is|exists)", "假[设如定]|反设|存在", r"{}[^.;。]*$"
)
"""Makes the next formula of its sentence a supposition, whatever words stand between them."""
CONDITION = _compile("if|were|otherwise|else", "若|如果|否则|不然|反之", r"{}[^.;。]*$")
"""Does the same in an answer that reaches a contradiction. Elsewhere it may name an operation."""
CONTRADICTION = _compile(
    r"contradict\w*|contrary|impossible|absurd|violat\w+", "矛盾|不可能|反证|[↯⊥]"
)
CONCLUSION = _compile(
    r"q\.?e\.?d|as (?:required|claimed|desired)|prove[sdn]|done|suffices|enough|claim|follows"
    r"|holds|result",
    r"[得即获]证|证毕|即得|只[需要须]|成立|[∎□■✓]|\\(?:qed|(?:black)?square|Box)",
)
"""Says that the goal has been reached, or has been reduced to another statement."""
TRAILING_SUPPOSITION = _compile(
    r"is (?:impossible|not?|never|excluded|ruled out|allowed|possible)|(?:cannot|does not|would)",
    "时|的情[形况]|不是|不可能|不满足|不合|舍去",
    r"\s*{}",
)
"""Follows a formula that is considered and not asserted."""
OUTCOME = _compile(
    r"(?:would )?(?:gives?|yields?|makes?|implies|means|forces|leads? to)",
    "给出|代入|可?得|对应",
    r"[\s,]*{}",
)
"""Follows a value that is tried, as in "V = 0 gives ..."."""
RESULTING = _compile("gives?|get|obtain|yields?|leaves|becomes", "得到?|变[为成]", r"{}[\s:]*$")
"""Precedes the value that an operation gives."""
RESTATEMENT = _compile(
    r"that is|i\.e\.?|in other words|or(?: equivalently)?|which is|this is",
    "即|就是|或写[作成]",
    r"{}[\s,:]*$",
)
"""Precedes another form of the last value."""
SUBJUNCTIVE = _compile("would", "将?会(?:得到|导致|推出|有)", r"{}[^.;。]*$")
ILLUSTRATION = _compile(
    r"check(?:ing)?|sanity|verify|test|example|instance|e\.g|say|special case",
    "检验|检查|验证|验算|例如|比如|特例|试[个试]",
)
"""Starts a sentence about particular values, which is not a step of the argument."""
REFUTATION = _compile(
    r"impossible|contradict\w*|contrary|reject\w*|not|no|never|cannot|can't|but|false|absurd|exclud\w+"
    r"|ruled?|discard\w*|would|invalid|violat\w+|fails?|drop\w*|\w+n't",
    "矛盾|舍|不|无解|排除|但|[✗✘↯⊥]",
)
POSSESSIVE = _compile("of|sup|inf|max|min", "的", r"{}\s*$")
"""In "the derivative of u = 2", the formula is not the statement."""
PRONOUN = _compile(
    "lhs|left(?:-hand| hand)?(?: side)?|it|this|which", "[原上]式|左[边端式侧]", r"{}\s*$"
)
"""Stands for the left-hand side of a relation."""
LEFT_SIDE = _compile("lhs|left(?:-hand| hand)? side", "左[边端式侧]")
RIGHT_SIDE = _compile("rhs|right(?:-hand| hand)? side", "右[边端式侧]")
DEFINITION = _compile(
    r"let|put(?:ting)?|set(?:ting)?|writ(?:e|ing)|defin(?:e|ing)|denote|substitut(?:e|ing)|where"
    r"|abbreviate|call|introduce|parametri[sz]e",
    "[令记设]|其中|定义|换元|引入",
    r"{}[^.;。]{{0,30}}$",
)
"""Introduces a name."""
NAMING = _compile(
    r"for|be|by|as|denotes?|stands? for|(?:is )?short for|means?", "表示|代表|为|记[作为]|简写为"
)
"""Stands between a new name and its value, in either order."""
NAMING_CLAUSE = _compile(r"call (?:it|this|that)", "记[作为]|叫做?", r"{}\s*$")
"""Stands between a value and its new name."""
ASSERTION = _compile(
    r"so|hence|thus|then|therefore|and|since|because|as|by|gives?|giving|get|have|obtain|yields?"
    r"|i\.e\.?|becomes?|find|also|now|but",
    "所以|因此|于是|从而|因为|由于?|[故则即得有知又而∴∵]|[:,]",
    r"{}[\s,]*$",
)
"""Presents the next formula as a fact."""
SIGN_CLAIM = _compile(
    r"(?:non-?)?(?:negative|positive)|at (?:least|most) zero", "非[负正]|[为是][正负]"
)
CONSEQUENCE = _compile(
    "so|hence|thus|then|therefore|and|finally", "所以|因此|于是|从而|[故则即得∴]", r"{}\s*$"
)
INFERENCE = _compile("so|hence|thus|therefore", "所以|因此|于是|从而|可见|[故∴]", r"\s*{}")
"""Starts a sentence that draws a conclusion."""

_GREATER, _LESS = "(?:greater|larger|bigger|more) than", "(?:less|smaller) than"
VERBAL_RELATIONS = {
    sign: _compile(english, chinese, r"\s*{}\s*")
    for sign, english, chinese in [
        ("∈", "(?:lies|is) in(?: the interval)?|belongs to", "[落位]?[在于]区间"),
        ("=", "equals|is equal to", "(?<![不约])等于"),
        (
            "<=",
            f"is (?:at most|not? {_GREATER}|{_LESS} or equal to|bounded above by)"
            "|(?:does not|cannot) exceed|bounds (?:this|it|that)(?: above)? by",
            "不超过|不大于|小于或?等于|至多[为是]",
        ),
        (
            ">=",
            f"is (?:at least|not? {_LESS}|{_GREATER} or equal to|bounded below by)",
            "不小于|不低于|大于或?等于|至少[为是]",
        ),
    ]
}
