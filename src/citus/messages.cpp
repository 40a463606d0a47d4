#include "citus/messages.h"

#include "pg/select.h"

namespace rollup::citus {

Datum to_array(const Message& message) {
    const pg::RowBuffer texts(static_cast<int>(message.size()));
    int count = 0;
    for (const pg::Text& text : message) texts.set(count++, text ? pg::to_text(*text) : 0, !text);
    int first = 1;
    return PointerGetDatum(pg::call(construct_md_array, texts.values, texts.nulls, 1, &count, &first, Oid{TEXTOID}, -1,
                                    false, TYPALIGN_INT));
}

Message from_array(Datum array) {
    Datum* texts = nullptr;
    bool* nulls = nullptr;
    int count = 0;
    pg::call([&] {
        deconstruct_array(DatumGetArrayTypeP(array), TEXTOID, -1, false, TYPALIGN_INT, &texts, &nulls, &count);
    });
    Message message;
    for (int i = 0; i < count; i++) message.push_back(nulls[i] ? std::nullopt : pg::Text(pg::to_string(texts[i])));
    return message;
}

void with_exact_texts(const catalog::Definition& rollup, const std::function<void()>& body) {
    catalog::as_owner(rollup, [&] { analyze::with_deparse_settings(body); });
}

Message texts_of(const TupleTableSlot* row) {
    Message texts(row->tts_tupleDescriptor->natts);
    for (int i = 0; i < std::ssize(texts); i++) {
        if (row->tts_isnull[i]) continue;
        texts[i] = pg::call([&] {
            Oid output = InvalidOid;
            bool is_varlena = false;
            getTypeOutputInfo(TupleDescAttr(row->tts_tupleDescriptor, i)->atttypid, &output, &is_varlena);
            return OidOutputFunctionCall(output, row->tts_values[i]);
        });
    }
    return texts;
}

Datum value_of(const std::string& text, Oid type, int32 typmod) {
    return pg::call([&] {
        Oid input = InvalidOid;
        Oid parameter = InvalidOid;
        getTypeInputInfo(type, &input, &parameter);
        return OidInputFunctionCall(input, pstrdup(text.c_str()), parameter, typmod);
    });
}

std::string checksum_of(const std::string& query) {
    uint64 sum = 0;
    pg::Workspace workspace;
    pg::run({query, pg::Planning::once}, workspace).each([&](TupleTableSlot* row) {
        uint64 hash = 1;
        for (const pg::Text& text : texts_of(row)) {
            hash = text ? hash_bytes_extended(reinterpret_cast<const unsigned char*>(text->data()),
                                              static_cast<int>(text->size()), hash)
                        : hash_combine64(hash, 0);
        }
        sum += hash;
    });
    workspace.close();
    return std::to_string(sum);
}

}  // namespace rollup::citus
