"""Tells a command, such as "Delete this post" or `remove_user`, from a page's title or slug."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ACCENTS = re.compile(r"[\u0300-\u036f]")
_BLOCK = re.compile(r".{1,100}", re.DOTALL)
_WORD = re.compile(r"[^\W\d_]+")


def words_of(text: str) -> list[str]:
    """Split a label or a part of a URL into words, in lower case and without accents."""
    spaced = _CAMEL_HUMP.sub(" ", text).lower()
    if not spaced.isascii():
        # In blocks, because normalising takes quadratic time in a run of combining marks.
        blocks = (unicodedata.normalize("NFKD", block) for block in _BLOCK.findall(spaced))
        spaced = _ACCENTS.sub("", "".join(blocks))
    return _WORD.findall(spaced)


# Unambiguous verbs, which make any short phrase a command.
_PLAIN_VERBS = frozenset(
    words_of(
        """
        delete remove trash untrash erase purge destroy discard truncate revert rollback restore
        undo undelete approve unapprove disapprove reject edit publish unpublish activate
        deactivate enable disable unlock unban unblock suspend subscribe unsubscribe unwatch
        unfollow unlike unstar upvote downvote revoke toggle dismiss uninstall reopen impersonate
        löschen loeschen entfernen bearbeiten freigeben freischalten genehmigen ablehnen sperren
        entsperren zurücksetzen wiederherstellen rückgängig papierkorb verwerfen aktivieren
        deaktivieren veröffentlichen abbestellen abonnieren stornieren
        supprimer effacer retirer corbeille modifier éditer approuver rejeter révoquer rétablir
        restaurer annuler activer désactiver publier dépublier verrouiller désabonner désinscrire
        eliminar borrar suprimir quitar papelera editar modificar aprobar rechazar revertir
        restaurar deshacer activar desactivar publicar bloquear desbloquear cancelar
        excluir apagar remover lixeira aprovar rejeitar reverter desfazer ativar desativar
        elimina eliminare cancella cancellare rimuovi cestina cestino modifica approva rifiuta
        ripristina annulla attiva disattiva pubblica
        verwijder verwijderen prullenbak bewerk bewerken goedkeuren afwijzen terugdraaien
        herstellen activeren deactiveren publiceren
        usuń skasuj kosz edytuj zatwierdź odrzuć cofnij przywróć zablokuj
        radera redigera godkänn återställ slet slett rediger fjern poista muokkaa
        smazat odstranit upravit törlés szerkesztés șterge editează
        διαγραφή επεξεργασία
        удалить редактировать править изменить одобрить отклонить отменить откатить восстановить
        заблокировать опубликовать видалити редагувати
        """
    )
)
# These are also nouns and names ("Star Wars"), so they need to stand alone or with an object.
_AMBIGUOUS_VERBS = frozenset(
    words_of(
        """
        accept add apply assign ban block bookmark cancel checkin checkout claim clear clone close
        complete confirm create decline del deny drop duplicate empty favorite favourite flag flush
        follow fork hide invite join kick kill leave like lock mark merge move mute new pin protect
        rate rebuild refund regenerate rename resend reset resolve restart save send set spam star
        submit switch sync unhide unmark unpin unprotect update vote watch
        markieren beobachten folgen schließen verschieben leeren marquer suivre fermer vider
        marcar seguir cerrar vaciar segna segui chiudi svuota volgen sluiten
        """
    )
)
# These are common names of sections, so they count only where the URL says that they are verbs.
_SECTION_VERBS = frozenset(
    words_of("archive copy deploy execute finish import install pay run start stop upgrade")
)
_DETERMINERS = frozenset(
    words_of(
        """
        all as my selected these this to
        alle als diese diesen dieses ce cet cette comme tous tout como este esta todo todos
        questo questa tutti dit deze
        """
    )
)
_OBJECTS = frozenset(
    words_of(
        """
        account article cache comment default do entry file forum issue item lang language member
        message msg now order page password permanently photo post read record row session tag
        task theme thread ticket topic unread user
        """
    )
)
# A verb before one of these begins a title: "Delete a post in WordPress".
_ARTICLES = frozenset(words_of("a an the your ein eine einen un une una um uma een"))
_QUESTION_WORDS = frozenset(
    words_of("can how should what when why wie warum comment pourquoi cómo come hoe jak как")
)
_VERBS = _PLAIN_VERBS | _AMBIGUOUS_VERBS | _SECTION_VERBS
# Chinese and Japanese have no spaces. Simplified forms come first.
_HAN_VERBS = (
    "删除|移除|清除|清空|编辑|修改|撤销|回退|还原|恢复|批准|审核|驳回|拒绝|发布|启用|禁用|停用|锁定|解锁"
    "|封禁|取消|关注|订阅|退订|收藏|点赞|回收站|标记|重置|置顶"
    "|刪除|編輯|撤銷|還原|恢復|審核|駁回|拒絕|發佈|啟用|鎖定|解鎖|關注|訂閱|標記|削除|編集|承認"
)
_HAN_COMMAND = re.compile(rf"(?!如何|怎|为什么|為什麼)\w{{0,4}}?({_HAN_VERBS})\w{{0,4}}(?<!方法)")
_SHORT_PHRASE_WORDS = 3
_MAX_COMMAND_WORDS = 8
# Shorter verbs begin too many other words.
_STEMS = tuple(verb for verb in _VERBS if len(verb) > 3)
_DELETES = re.compile(r"(delete|remove|destroy|erase|purge)\w{3}")


def command_in(text: str) -> str | None:
    """Return the verb if the text is a command."""
    words = words_of(text)
    if not 0 < len(words) <= _MAX_COMMAND_WORDS or _is_question(words):
        return None
    return _plain_verb(words) or _ambiguous_verb(words) or _unspaced_verb(words)


def imperative_in(text: str) -> str | None:
    """Return the verb if the text begins with one, as a command does and a title may."""
    words = words_of(text)
    if len(words) < 2 or words[1] in _ARTICLES:
        return None
    if words[0] in _PLAIN_VERBS:
        return words[0]
    # A name has capitals: "Mark Twain".
    is_label = len(words) <= _SHORT_PHRASE_WORDS and not text.istitle()
    return words[0] if _is_imperative(words[0]) and (is_label or words[1] in _DETERMINERS) else None


def verb_in_identifier(name: str) -> str | None:
    """Return the verb at either end of an identifier, such as `cancel_booking`."""
    words = words_of(name)
    ends = (*words[:1], *words[-1:])
    return next((w for w in ends if _is_imperative(w) or _DELETES.match(w)), None)


def verb_in(text: str) -> str | None:
    """Return any verb in text that is known to name an operation, like the value of `action=`."""
    for word in words_of(text):
        if word in _VERBS or word.startswith(_STEMS) or word.endswith(_STEMS):
            return word
    return command_in(text)


def _is_question(words: Sequence[str]) -> bool:
    return len(words) > 2 and words[0] in _QUESTION_WORDS


def _is_imperative(word: str) -> bool:
    return word in _PLAIN_VERBS or (word in _AMBIGUOUS_VERBS and word != "new")


def is_verb(word: str) -> bool:
    return word.lower() in _VERBS


def is_ambiguous_verb(word: str) -> bool:
    return word.lower() in _AMBIGUOUS_VERBS


def is_plain_verb(word: str) -> bool:
    return word.lower() in _PLAIN_VERBS


def _plain_verb(words: Sequence[str]) -> str | None:
    if len(words) <= _SHORT_PHRASE_WORDS:
        return next((word for word in words if word in _PLAIN_VERBS), None)
    for verb, following in pairwise(words[:_SHORT_PHRASE_WORDS]):  # "Yes, delete my account".
        if verb in _PLAIN_VERBS and (following in _DETERMINERS or following in _OBJECTS):
            return verb
    # "Move to the trash", and languages that put the verb last.
    is_label = len(words) == _SHORT_PHRASE_WORDS + 1 or words[0] in _DETERMINERS
    return words[-1] if is_label and words[-1] in _PLAIN_VERBS else None


def _ambiguous_verb(words: Sequence[str]) -> str | None:
    if (
        1 < len(words) <= _SHORT_PHRASE_WORDS + 1
        and _is_imperative(words[0])
        and words[1] in _DETERMINERS
    ):
        return words[0]
    rest = [word for word in words if word not in _OBJECTS and word not in _DETERMINERS]
    return rest[0] if rest and _AMBIGUOUS_VERBS.issuperset(rest) else None


def _is_compound(word: str) -> bool:
    """Whether a word is a verb and an object run together, like `deletepost` or `doedit`."""
    for head, tail in ((word[:cut], word[cut:]) for cut in range(2, min(len(word), 16))):
        is_object = tail == "all" or tail.removesuffix("s") in _OBJECTS
        if is_object and (head in _PLAIN_VERBS or head in _AMBIGUOUS_VERBS):
            return True
        if head in _OBJECTS and tail in _PLAIN_VERBS:
            return True
    return False


def _unspaced_verb(words: Sequence[str]) -> str | None:
    if len(words) > 2:
        return None
    if compound := next(filter(_is_compound, words), None):
        return compound
    found = next(filter(None, map(_HAN_COMMAND.fullmatch, words)), None)
    return found[1] if found else None
