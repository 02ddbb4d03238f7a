// Walks a thread's share of a strip's tokens, to count, measure or write them. A thread owns a stretch of the
// filtered bytes, and every run that starts in it, however far that reaches.
#pragma once

#include "png/strip.h"

typedef enum { TOKENS_COUNT, TOKENS_MEASURE, TOKENS_WRITE } TokenUse;

typedef struct {
    TokenUse use; // a constant
    uint32_t *counts;
    const Word *words;
    uint32_t *output; // zeroed beforehand
    uint32_t at;      // in bits
    uint32_t pending; // what has been written of the output word at `at`
    bool shares_word; // with the thread before
} TokenSink;

// Only a thread's first and last output words can hold another thread's bits too.
DEVICE void sink_word(TokenSink *sink, Word word) {
    uint32_t index = sink->at / 32;
    uint64_t bits = sink->pending | (uint64_t)word_bits(word) << sink->at % 32;
    sink->at += word_length(word);
    if (sink->use != TOKENS_WRITE)
        return;
    sink->pending = (uint32_t)bits;
    if (sink->at / 32 == index)
        return;
    if (sink->shares_word)
        team_or(&sink->output[index], (uint32_t)bits);
    else
        sink->output[index] = (uint32_t)bits;
    sink->pending = (uint32_t)(bits >> 32);
    sink->shares_word = false;
}

DEVICE void sink_flush(const TokenSink *sink) {
    if (sink->pending)
        team_or(&sink->output[sink->at / 32], sink->pending);
}

DEVICE void sink_literal(TokenSink *sink, uint32_t literal) {
    if (sink->use == TOKENS_COUNT)
        team_add(&sink->counts[literal], 1);
    else
        sink_word(sink, sink->words[literal]);
}

DEVICE void sink_run(TokenSink *sink, uint32_t left) {
    for (; left > 0; left -= next_match(left)) {
        if (sink->use == TOKENS_COUNT)
            team_add(&sink->counts[length_symbol(next_match(left))], 1);
        else
            sink_word(sink, match_word(sink->words, next_match(left)));
    }
}

// The 64 bytes that one mask word describes.
DEVICE void walk_mask_word(const Strip *strip, uint32_t word, TokenSink *sink) {
    uint64_t runs = strip->runs[word], carried = word > 0 ? strip->runs[word - 1] >> 63 : 0;
    uint64_t starts = runs & ~(runs << 1 | carried);
    for (uint32_t first = word * 64; first < word * 64 + 64 && first < strip->size; first += 8) {
        uint64_t bytes = load_64(strip->filtered + first);
        uint32_t in_run = (uint8_t)(runs >> first % 64), starts_run = (uint8_t)(starts >> first % 64);
        uint32_t count = in_run == 0xFF && starts_run == 0 ? 0 : MIN(strip->size - first, 8U);
        for (uint32_t k = 0; k < count; k++, bytes >>= 8) {
            if ((in_run >> k & 1) == 0)
                sink_literal(sink, (uint8_t)bytes);
            else if ((starts_run >> k & 1) != 0)
                sink_run(sink, run_length(strip->runs, first + k));
        }
    }
}

DEVICE void walk_tokens(const Strip *strip, uint32_t thread, TokenSink *sink) {
    uint32_t words = (uint32_t)divide_up(strip->size, 64), share = (uint32_t)divide_up(words, TEAM);
    for (uint32_t word = thread * share; word < MIN((thread + 1) * share, words); word++)
        walk_mask_word(strip, word, sink);
}
