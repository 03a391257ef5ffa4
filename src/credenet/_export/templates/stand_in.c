/*
{% for paragraph in preamble %}
 * {{ paragraph | inert | wordwrap(96, wrapstring="\n * ", break_long_words=false) }}
 *
{% endfor %}
 * int predict_{{ name }}(const double row[{{ row | length }}], double answers[{{ answers | length }}]);
 *
 *   Fills answers, and returns how many values of the row are unlike training: outside their
 *   range, an unlisted category, or a gap where training had none. Unless that is 0, do not rely
 *   on the answers. Give NAN for a gap, and do not compile with -ffast-math, which ignores it.
 *
{% for column in columns %}
 *   row[{{ loop.index0 }}]: {{ column | inert | wordwrap(84, wrapstring="\n *     ", break_long_words=false) }}
{% endfor %}
 *
{% for label in labels %}
 *   answers[{{ loop.index0 }}]: {{ label | inert }}
{% endfor %}
 *
 * int check_{{ name }}(void);
 *
 *   Returns 1 if this build gives the right answers for the made-up row at the end of the file.
 *
 * It is C99, allocates nothing and keeps no state. Link with -lm.
 */
#include <math.h>

int predict_{{ name }}(const double row[{{ row | length }}], double answers[{{ answers | length }}]);
int check_{{ name }}(void);

/* A line for each unit: its bias, then its weights. */
{% for stem, weights in layers %}
static const double weights_{{ stem }}[{{ weights | length }}][{{ weights[0] | length }}] = {
{% for unit in weights %}
    {{ "{" }}{{ unit | join(",") }}},
{% endfor %}
};
{% endfor %}

static double weighted_sum(const double *weights, const double *values, int n_values)
{
    double sum = weights[0];
    for (int i = 0; i < n_values; i++) sum += weights[i + 1] * values[i];
    return sum;
}

int predict_{{ name }}(const double row[{{ row | length }}], double answers[{{ answers | length }}])
{
    int n_unfamiliar = 0;
{% for stem, size in writer.sizes.items() %}
    double {{ stem }}[{{ size }}];
{% endfor %}

{% for flag in flags %}
    n_unfamiliar += {{ flag.text }};
{% endfor %}

{% for line in writer.lines %}
    {{ line }}
{% endfor %}

{% for answer in answers %}
    answers[{{ loop.index0 }}] = {{ answer.text }};
{% endfor %}
    return n_unfamiliar;
}

int check_{{ name }}(void)
{
    const double row[] = {{ "{" }}{{ row | join(", ", "value") }}};
    const double expected[] = {{ "{" }}{{ answers | join(", ", "value") }}};
    double answers[{{ answers | length }}];
    int is_right = predict_{{ name }}(row, answers) == 0;
    for (int i = 0; i < {{ answers | length }}; i++) {
        is_right = is_right && fabs(answers[i] - expected[i]) <= 1e-6 * fabs(expected[i]);
    }
    return is_right;
}
