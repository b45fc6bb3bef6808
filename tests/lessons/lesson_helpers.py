import course_lib


def assess_part(exercise_id, name, answer):
    """Return the verdict on the part `name`. In a text, `;` stands for a line break."""
    answer = answer.replace(";", "\n") if isinstance(answer, str) else answer
    return course_lib.assess(exercise_id, **{name: answer}).parts[name]
