package console

import "testing"

func TestReasonCodesAreReadOutAndOtherTextIsLeft(t *testing.T) {
	for reason, want := range map[string]string{
		"PII_DETECTED:credit_card":         "personal data (credit card)",
		"SECRET_DETECTED PROMPT_INJECTION": "a secret; a prompt injection",
		"OVER_QUOTA":                       "over quota",
		"Ask the on_call team: now":        "Ask the on_call team: now",
	} {
		if got := reasonInWords(reason); got != want {
			t.Errorf("%s: got %q, want %q", reason, got, want)
		}
	}
}

func TestShapesAreReadOut(t *testing.T) {
	for shape, want := range map[string]string{
		"text": "free text", "####": "a number of 4 digits", "##-##": "4 digits like “##-##”",
		"x": "one word", "x x": "2 words like “x x”", "x-#": "words and digits like “x-#”", "../": "only “../”",
	} {
		if got := shapeInWords(shape); got != want {
			t.Errorf("%s: got %q, want %q", shape, got, want)
		}
	}
}
