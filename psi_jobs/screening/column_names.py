"""What a column's name says about the values in it."""

import re
import unicodedata

_HOLDER = (
    "customer|cust|client|cliente|klient|kunde|kunden|klant|cif|party|counterparty|cpty|person"
    "|holder|cardholder|owner|member|user|employee|applicant|beneficiary|benef|bene|payee|payer"
    "|sender|receiver|recipient|originator|remitter|debtor|creditor|beneficiaire|beneficiario"
    "|begunstigter|empfanger|auftraggeber|titulaire|titular|account|acct|acc|konto|compte|cuenta"
    "|conta|conto|rekening|card|karte|karten|carte|tarjeta|wallet|device|клиент|клиента|получатель"
    "|счет|счета|客户|客戶|顧客|账户|口座|收款人|고객|계좌|العميل"
)
_LABEL = (
    "id|uuid|guid|key|ref|reference|no|nr|num|nbr|number|nummer|numero|номер|号|番号|번호"
    "|name|nm|nom|nombre|nome|naam|имя|名称|名|اسم"
)
_PERSONAL = (
    "pan|iban|bban|msisdn|imsi|imei|phone|telephone|telefon|telefono|telefone|mobile|email|ssn"
    "|nino|nin|tin|passport|cpf|dni|pesel|aadhaar|address|surname|lastname|firstname|fullname"
    "|username|vorname|nachname|prenom|apellido|cognome|фио|фамилия|телефон|姓名|氏名|电话|電話|이름"
)
_BEFORE_NAME = "first|last|full|given|family|middle|legal|maiden"
_MEASURE = (
    "amount|amt|balance|bal|value|volume|turnover|income|salary|limit|exposure|price|fee|cost"
    "|revenue|deposit|total|sum|avg|mean|median|min|max|count|cnt|days|months|years|seconds|secs"
    "|age|tenure|since|per|ratio|rate|score|cents|betrag|umsatz|saldo|montant|solde|importe|monto"
    "|valor|сумма|金额|金額"
)
_CODE = (
    "code|cd|type|mcc|sic|nace|naics|branch|category|class|status|segment|channel|country|currency"
    "|nationality|industry|sector|occupation|product|region|city|zip|postcode"
)
_SCORE = "score|probability|proba|probs?|prediction|predicted|pred|propensity|y ?hat"
_AROUND_A_SCORE = "y|model|ml|aml|risk|alert|final|output|calibrated|sar|fraud"
_OUTCOME = "y|label|target|outcome|truth|sar|str|smr|fraud|laundering|true positive|productive"
_AROUND_AN_OUTCOME = (
    "is|was|flag|flg|ind|yn|true|actual|ground|confirmed|filed|final|case|alert|aml"
)


def words_of(name: str) -> str:
    """Spell a name as lower-case words without accents, so `CustomerId` is `customer id`."""
    plain = "".join(c for c in unicodedata.normalize("NFD", name) if not unicodedata.combining(c))
    gaps = r"[\W_\d]+|(?<=[a-z])(?=[A-Z])"
    return re.sub(gaps, " ", unicodedata.normalize("NFC", plain)).strip().lower()


def has_word(name: str, words: str, last_only: bool = False) -> bool:
    """`words` are alternatives, as in "id|key"."""
    return bool(re.search(rf"\b({words}){'$' if last_only else '(?: |$)'}", words_of(name)))


def names_a_measure(name: str) -> bool:
    return has_word(name, _MEASURE)


def names_a_code(name: str) -> bool:
    return has_word(name, _CODE) and not names_a_measure(name)


def names_a_label(name: str) -> bool:
    """Such as `txn_id`, but also `branch_no`."""
    return has_word(name, _LABEL, last_only=True) and not names_a_measure(name)


def names_a_score(name: str) -> bool:
    return has_word(name, _SCORE)


def names_only_a_score(name: str) -> bool:
    """Such as `risk_score` or `y_pred_proba`, but not `credit_score`."""
    return _says_only(name, _SCORE, _AROUND_A_SCORE)


def names_an_outcome(name: str) -> bool:
    """Such as `is_sar` or `y_true`, but not `y_pred`, `is_alert` or `prior_sar`."""
    return _says_only(name, _OUTCOME, _AROUND_AN_OUTCOME)


def _says_only(name: str, words: str, around: str) -> bool:
    """Say whether it has one of the `words`, and besides those only words from `around`."""
    return has_word(name, words) and not re.sub(rf"\b({words}|{around})\b| ", "", words_of(name))


def names_a_holders_label(name: str) -> bool:
    """Such as `acct_num`, `Kontonummer`, `numero_de_compte` or `last_name`."""
    holder, label = f"({_HOLDER}|{_PERSONAL}|{_BEFORE_NAME}|national|tax)", f"({_LABEL})"
    either_order = f"{holder} ?{label}|(numero|nom|nombre|nome|id|номер|имя|اسم) (de |do )?{holder}"
    return has_word(name, either_order, last_only=True) and not names_a_measure(name)


def names_a_holder(name: str) -> bool:
    """Such as `beneficiary` or `msisdn`. Such a column may also hold a few kinds of them."""
    is_plain_name = re.fullmatch("name|nom|nombre|nome|naam|имя", words_of(name))
    has_one = has_word(name, f"{_HOLDER}|{_PERSONAL}", last_only=True)
    return bool(is_plain_name or has_one) and not names_a_measure(name)
